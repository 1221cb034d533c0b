"""What an instruction means, in terms that every GPU family shares: values and effects."""
