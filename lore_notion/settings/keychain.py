"""The system keyring, imported only when used: finding its backend is slow.

Backends raise whatever their platform does (D-Bus, Keychain and Win32 errors among them),
which is why every exception is caught here.
"""

from lore_notion.model.errors import AuthError

_SERVICE = "lore-notion"


def save(account: str, secret: str) -> bool:
    """False if this machine has no keyring that works."""
    try:
        import keyring

        keyring.set_password(_SERVICE, account, secret)
        # A disabled keyring accepts the secret and keeps nothing.
        return keyring.get_password(_SERVICE, account) == secret
    except Exception:
        return False


def load(account: str, service: str = _SERVICE) -> str | None:
    try:
        import keyring

        return keyring.get_password(service, account)
    except Exception as error:
        raise _unavailable(error) from None


def remove(account: str) -> None:
    try:
        import keyring

        if keyring.get_password(_SERVICE, account) is not None:
            keyring.delete_password(_SERVICE, account)
    except Exception as error:
        raise _unavailable(error) from None


def _unavailable(error: Exception) -> AuthError:
    return AuthError(
        f"The token is in the system keyring, which cannot be opened ({type(error).__name__}).",
        hint="Unlock the keyring, or run `lore auth login` again from here.",
    )
