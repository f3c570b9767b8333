"""Configures a crawler's credential for a mock site."""

SECRET = "s3cret-Zq"


def configure_credential(cli, url_prefix, credential_type, settings, top_level_toml=""):
    cli.env["SECRET"] = SECRET
    (cli.working_directory / "secret.txt").write_bytes(f"\ufeff{SECRET}\r\n".encode())
    cli.write_config(
        f"{top_level_toml}\n[[credentials]]\n"
        f'url_prefix = "{url_prefix}"\ntype = "{credential_type}"\n{settings}'
    )
