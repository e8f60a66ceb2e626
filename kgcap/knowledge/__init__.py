"""From detected objects to the words that ConceptNet relates to them."""
