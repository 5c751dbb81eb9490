"""Games written once for a typical player, who meets the others through a sum."""
