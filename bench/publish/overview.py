from bench.publish.states import page_states

overview = page_states
