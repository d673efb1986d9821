"""Repairs what occlusion breaks, by searching hypergraphs of people and their companions."""
