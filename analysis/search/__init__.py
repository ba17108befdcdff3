"""Females who accumulate noisy evidence about males (Castellano 2015)."""
