"""`crawlsight import-gsa`."""

from pathlib import Path

SAMPLE_PATH = Path(__file__).parents[2] / "unit/config/samples/export.xml"


def test_output_is_a_valid_configuration_in_an_ascii_locale(cli):
    cli.env |= {"PYTHONIOENCODING": "ascii"}
    with (cli.working_directory / "crawlsight.toml").open("wb") as config_file:
        process = cli.start_command("import-gsa", SAMPLE_PATH, stdout=config_file)
        _, stderr = process.communicate()
    assert "unchanged: 6" in stderr and process.returncode == 0
    changes = cli.get_json_row("apply", "--dry-run")["changes"]
    new_values = {change["setting"]: change["after"] for change in changes}
    assert "https://example.com/café/menu.html" in new_values["start_urls"]
