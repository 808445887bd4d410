"""Saddleway."""
