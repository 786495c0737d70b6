from bench.publish.compose.findings import rounded as rounded
