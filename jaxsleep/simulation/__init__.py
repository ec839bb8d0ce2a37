"""One round, the loop over rounds, the batch of seeds, blocks and devices, and the result."""
