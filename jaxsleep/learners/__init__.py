"""The learners, one file per algorithm, each with its default rates and its guarantee."""
