"""The ways in which a table can hold rounds, actions and losses. One file each."""
