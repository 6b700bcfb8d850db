"""Measurements behind the defaults and the speed claims."""
