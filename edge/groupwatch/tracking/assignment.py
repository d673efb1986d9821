"""The best one-to-one match for a table of log-odds."""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints


@kernel
def best_match(odds: Floats) -> Ints:
    """Each row's column, or -1, with the largest sum of odds. A pair needs odds above zero.

    The Hungarian method by shortest augmenting paths. Each row has a column of its own, worth nothing, in which it
    stays unmatched. An uncontested row takes one pass over the columns, and most are.
    """
    height, width = odds.shape
    column_of, row_of, via = np.full(height, -1), np.full(width, -1), np.full(width, -1)
    profit, price, distance, reached = np.zeros(height), np.zeros(width), np.zeros(width), np.zeros(width, np.bool_)
    for start in range(height):
        for column in range(width):
            distance[column], reached[column] = math.inf, False
        row, length, quitter, to_quit, end = start, 0.0, start, 0.0, -1
        while row >= 0:
            if length + profit[row] < to_quit:
                quitter, to_quit = row, length + profit[row]
            end, nearest = -1, to_quit
            for column in range(width):
                if not reached[column]:
                    through = length + profit[row] + price[column] - odds[row, column]
                    if odds[row, column] > 0 and through < distance[column]:
                        distance[column], via[column] = through, row
                    if distance[column] < nearest:
                        end, nearest = column, distance[column]
            length, row = nearest, -1
            if end >= 0:
                reached[end], row = True, row_of[end]
        profit[start] -= length
        for column in range(width):
            if reached[column] and row_of[column] >= 0:
                price[column] += length - distance[column]
                profit[row_of[column]] -= length - distance[column]
        if end < 0:
            end, column_of[quitter] = column_of[quitter], -1
        while end >= 0:
            row_of[end] = via[end]
            column_of[row_of[end]], end = end, column_of[via[end]]
    return column_of
