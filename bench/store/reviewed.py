from bench.store.reviews import Judgements as Judgements
