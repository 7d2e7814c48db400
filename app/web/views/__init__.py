"""The views, one to a file."""

from delurk.web.views import cypher, lurkers, member, members, seek, status, studies

MENU = (lurkers.VIEW, members.VIEW, seek.VIEW, studies.VIEW, cypher.VIEW, status.VIEW)
VIEWS = {view.name: view for view in (*MENU, member.VIEW)}
