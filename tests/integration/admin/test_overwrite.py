"""`apply --overwrite` makes the rules equal the file."""

from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import build_page


@thorough_on_cluster
def test_overwrite_drops_start_urls_from_the_command_line(any_cli, serve_site):
    file_site, argument_site = (
        serve_site({"/": build_page(text)}) for text in ("walrus", "narwhal")
    )
    any_cli.write_config(f'start_urls = ["{file_site / ""}"]')
    any_cli.run_command("crawl", argument_site / "")
    both_urls = [file_site / "", argument_site / ""]
    any_cli.run_command("apply")
    assert any_cli.get_json_row("config")["start_urls"] == both_urls

    failure = any_cli.run_command("apply", "--overwrite", expected_status=1)
    assert argument_site / "" in failure.stderr
    any_cli.run_command("apply", "--overwrite", "--yes")
    assert any_cli.get_json_row("config")["start_urls"] == [file_site / ""]
    assert (any_cli.search_urls("walrus"), any_cli.search_urls("narwhal")) == ([file_site / ""], [])

    any_cli.run_command("apply", "--rollback")
    assert any_cli.get_json_row("config")["start_urls"] == both_urls
