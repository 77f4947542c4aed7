from roadproof.sql import connect


def test_a_connection_never_downloads_an_extension():
    setting = connect().execute("SELECT current_setting('autoinstall_known_extensions')")
    assert setting.fetchall() == [(False,)]
