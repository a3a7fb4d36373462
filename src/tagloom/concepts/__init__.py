"""Kinds of region that rules are made of: how they are found, named and corrected."""
