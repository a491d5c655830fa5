"""Criteria beside the discounted one: total reward, average reward and finite horizons."""
