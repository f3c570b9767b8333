"""Blob garbage collection and backup."""
