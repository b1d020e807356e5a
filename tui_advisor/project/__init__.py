"""The project directory: manifests, results, logs and snapshots."""
