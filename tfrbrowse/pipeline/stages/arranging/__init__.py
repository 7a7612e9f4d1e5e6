"""The stages that must see every record before they give any."""
