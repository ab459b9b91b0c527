"""Support vector machines, and the ant colony that tunes one."""
