"""The ideas that every tab and command shares. Nothing here knows Qt or a workload."""
