from bench.publish.plan.all_pages import pages_joined as pages_joined
