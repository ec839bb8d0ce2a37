"""The contract between learners, adversaries and the simulator."""
