"""Male fruit flies who learn whom to court (Lange & Dukas 2009)."""
