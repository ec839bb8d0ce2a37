"""The loss of the best action, expert or ranking in hindsight."""
