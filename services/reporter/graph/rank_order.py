"""Stores the PageRank order, in which the frontier fetches known URLs during a full crawl."""

from pathlib import Path

import numpy as np

from ...common.store.interface import Store
from ...common.store.rank_order import MAX_RANKED_URLS, save_rank_order
from ..projection.graph_file import LinkGraph


def publish_rank_order(directory: Path, store: Store) -> None:
    graph = LinkGraph(directory)
    pageranks = np.asarray(graph.pageranks)
    ranked_count = min(np.count_nonzero(pageranks), MAX_RANKED_URLS)
    if ranked_count:
        top_nodes = np.argsort(-pageranks, kind="stable")[:ranked_count]
        save_rank_order(store, np.asarray(graph.hashes)[top_nodes].tolist())
