"""What tests share: a team with a sandbox and replicas, and the command line as a user runs it."""
