"""List the app's members, invite or remove one, or reset a password."""

from argparse import Namespace

from data_tools.support import cli
from data_tools.support.errors import InputError
from fridgesnap_ml.app.options import add_database


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.accounts", __doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--invite", action="store_true", help="to your own household")
    action.add_argument("--invite-household", action="store_true", help="to a new one")
    action.add_argument("--reset", metavar="NAME", help="let this member choose a new password")
    action.add_argument("--remove", metavar="NAME", help="take this member's access back")
    action.add_argument("--cancel-links", action="store_true", help="all that are not yet used")
    parser.add_argument("--address", help="the app's, for the link (default: this computer's)")
    add_database(parser)
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.app.accounts import Accounts
    from fridgesnap_ml.app.database import FIRST_HOUSEHOLD, Database
    from fridgesnap_ml.core.serving.web import network_address

    if not arguments.database.exists():
        raise InputError(f"{arguments.database} does not exist; start the app first")
    accounts = Accounts(Database(arguments.database))
    if arguments.remove:
        accounts.remove(arguments.remove)
        print(f"Removed {arguments.remove}, and cancelled their household's invitations.")
        return
    if arguments.cancel_links:
        accounts.cancel_links()
        print("Cancelled every link that was not yet used.")
        return
    if arguments.reset:
        token = accounts.reset_link(arguments.reset)
    elif arguments.invite or arguments.invite_household:
        token = accounts.invite(FIRST_HOUSEHOLD if arguments.invite else None)
    else:
        print(*(f"{m.name} (household {m.household})" for m in accounts.members()), sep="\n")
        return
    print("This link works once, for a week.")
    if arguments.address:
        print(f"{arguments.address.rstrip('/')}/join/{token}")
        return
    print(f"On this computer: http://127.0.0.1:8000/join/{token}")
    if name := network_address():
        print(f"On a phone, if the app runs with --host 0.0.0.0: http://{name}:8000/join/{token}")


if __name__ == "__main__":
    cli.run(parser, main)
