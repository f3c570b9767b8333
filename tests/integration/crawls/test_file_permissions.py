"""Stored text is private even in a data directory that other users can enter."""

import stat

from tests.support.site import build_page


def get_modes(*paths):
    return [stat.S_IMODE(path.stat().st_mode) for path in paths]


def test_store_and_reports_are_private_in_an_existing_directory(cli, serve_site):
    paths = (
        cli.data_directory.path,
        cli.data_directory.crawl_file,
        cli.data_directory.reports_directory,
    )
    cli.data_directory.path.mkdir()
    cli.data_directory.path.chmod(0o755)
    cli.crawl_site(serve_site({"/": build_page("front")}))
    assert get_modes(*paths) == [0o755, 0o600, 0o700]

    # The modes that version 0.1 left.
    cli.data_directory.crawl_file.chmod(0o644)
    cli.data_directory.reports_directory.chmod(0o755)
    cli.run_command("crawl")
    assert get_modes(*paths) == [0o755, 0o600, 0o700]
