"""Recognition of login pages by their URL."""

import pytest

from crawlsight.common.policy.login_urls import is_login_url

LOGIN_TARGETS = """
    /users/sign_in /user_login.php /ServiceLogin /login-page /sso /adfs/ls/ /oauth2/v2.0/authorize
    /idp/profile/SAML2/Redirect/SSO /index.php?action=login&next=/a /auth?return_to=/a
    /w/index.php?title=Special:UserLogin /go?SAMLRequest=x /oauth/callback?redirect_uri=x
"""
OTHER_TARGETS = """
    /docs/saml/setup.html /guide/oauth2/scopes/ /help/sso.html /help/login-problems /auth/overview
    /search?q=login /blog?page=login-tips /authors?next=2
"""


@pytest.mark.parametrize("target", [*LOGIN_TARGETS.split(), *OTHER_TARGETS.split()])
def test_login_urls_are_distinguished_from_pages_about_logins(target):
    assert is_login_url(f"http://h{target}") == (target in LOGIN_TARGETS.split())
