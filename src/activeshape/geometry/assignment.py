"""The linear assignment problem, by shortest augmenting paths (Jonker and Volgenant 1987)."""

import numpy as np


def cheapest_pairs(costs: np.ndarray) -> dict[int, int]:
    """A different column for each row of finite costs, as far as the columns go, for the least total."""
    height, width = costs.shape
    if height > width:
        return dict(sorted((row, column) for column, row in cheapest_pairs(costs.T).items()))
    column_of, row_of, prices = np.full(height, -1), np.full(width, -1), np.zeros(width)
    for new in range(height):
        # Dijkstra's search from the new row, through columns and the rows that hold them, to a column that is free.
        distances, via, is_open = costs[new] - prices, np.full(width, new), np.ones(width, bool)
        while True:
            nearest = np.flatnonzero(is_open & (distances == distances[is_open].min()))
            column = nearest[row_of[nearest].argmin()]  # of equals, a free one
            if (row := row_of[column]) < 0:
                break
            is_open[column] = False
            onward = costs[row] - prices
            onward += distances[column] - onward[column]
            shorter = is_open & (onward < distances)
            distances[shorter], via[shorter] = onward[shorter], row
        prices[~is_open] += distances[~is_open] - distances[column]
        while column >= 0:
            row_of[column] = row = via[column]
            column_of[row], column = column, column_of[row]
    return dict(enumerate(column_of.tolist()))
