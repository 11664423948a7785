# Packaging targets.
