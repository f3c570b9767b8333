"""What two or more services need. Imports no service."""
