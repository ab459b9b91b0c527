# The notebook's own defaults are the demo's.
{}
