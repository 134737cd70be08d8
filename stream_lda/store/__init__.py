"""What outlives the process: the Redis layout, the learner's lease and the state directory.

Import from the modules. This file stays empty so that the client loads only what it needs.
"""
