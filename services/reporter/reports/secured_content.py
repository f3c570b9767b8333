"""Whether a crawl holds anything that only some users may read."""

from ..projection.snapshot import ProjectionSnapshot


def has_secured_content(snapshot: ProjectionSnapshot) -> bool:
    has_acl = snapshot.execute_query("SELECT 1 FROM acls LIMIT 1").fetchone() is not None
    return has_acl or any(url_class.is_secured for url_class in snapshot.url_classes)
