"""Delivers documents to other systems."""
