"""One view per workload, in a module of the same name that offers it as `VIEW`."""
