"""Setting a vault up and looking after it: init, doctor, check, snapshots and purge."""
