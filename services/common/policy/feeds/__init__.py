"""The feed grammar and access control lists that several services share."""
