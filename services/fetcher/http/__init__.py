"""HTTP requests and logins, subject to deadlines, size limits and the address policy."""
