"""A seeded simulation: three real replicas and a person, one sandbox, and things going wrong."""
