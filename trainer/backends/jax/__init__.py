"""JAX: one jitted step, sharded over all the devices of all hosts."""
