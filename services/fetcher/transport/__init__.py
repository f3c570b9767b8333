"""HTTP/1.1 and HTTP/2 over sockets, and the resources that a fetcher's leases share."""
