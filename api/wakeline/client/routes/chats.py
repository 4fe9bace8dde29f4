"""Workspaces, their projects, and the knowledge and files of those."""

from collections.abc import AsyncGenerator

from wakeline.client.binding import Connected, listing, route
from wakeline.client.request import Request, chosen
from wakeline_schemas.values import JsonObject
from wakeline_schemas.views import Knowledge, Project, ProjectFile, Template, Workspace


class ChatsRoutes(Connected):
    @listing
    def templates(self) -> AsyncGenerator[Template, None]:
        return self._session.items(Template, ("templates",))

    @route
    async def create_workspace(
        self,
        name: str,
        id: str | None = None,
        *,
        owner: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Workspace:
        """Its `agent` is the one to talk to."""
        body = {"name": name, "id": chosen(id, "ws"), "owner": owner, "metadata": metadata}
        return await self._session.call(Workspace, Request("POST", ("workspaces",), body=body))

    @route
    async def workspace(self, workspace: str) -> Workspace:
        return await self._session.call(Workspace, Request("GET", _path(workspace)))

    @listing
    def workspaces(self) -> AsyncGenerator[Workspace, None]:
        return self._session.items(Workspace, ("workspaces",))

    @route
    async def delete_workspace(self, workspace: str) -> None:
        await self._session.fetch(Request("DELETE", _path(workspace)))

    @route
    async def create_project(
        self, workspace: str, name: str, id: str | None = None, *, template: str | None = None
    ) -> Project:
        """Its `agent` is its builder."""
        body = {"name": name, "id": chosen(id, "proj"), "template": template}
        request = Request("POST", (*_path(workspace), "projects"), body=body)
        return await self._session.call(Project, request)

    @route
    async def project(self, workspace: str, project: str) -> Project:
        return await self._session.call(Project, Request("GET", _path(workspace, project)))

    @listing
    def projects(self, workspace: str) -> AsyncGenerator[Project, None]:
        return self._session.items(Project, (*_path(workspace), "projects"))

    @route
    async def delete_project(self, workspace: str, project: str) -> None:
        await self._session.fetch(Request("DELETE", (*_path(workspace), "projects", project)))

    @listing
    def knowledge(
        self, workspace: str, *, project: str | None = None
    ) -> AsyncGenerator[Knowledge, None]:
        """The workspace's knowledge files, or with `project` that project's."""
        return self._session.items(Knowledge, (*_path(workspace, project), "knowledge"))

    @route
    async def read_knowledge(self, workspace: str, name: str, *, project: str | None = None) -> str:
        path = (*_path(workspace, project), "knowledge", name)
        return (await self._session.fetch(Request("GET", path))).decode()

    @route
    async def set_knowledge(
        self, workspace: str, name: str, text: str, *, project: str | None = None
    ) -> Knowledge:
        path = (*_path(workspace, project), "knowledge", name)
        body = text.encode(errors="surrogatepass")  # the service names what is not UTF-8
        return await self._session.call(Knowledge, Request("PUT", path, body=body))

    @route
    async def delete_knowledge(
        self, workspace: str, name: str, *, project: str | None = None
    ) -> None:
        path = (*_path(workspace, project), "knowledge", name)
        await self._session.fetch(Request("DELETE", path))

    @listing
    def files(
        self, workspace: str, project: str, *, agent: str | None = None
    ) -> AsyncGenerator[ProjectFile, None]:
        """Here and below, `agent` is a fork of the builder, for its branch."""
        path = (*_path(workspace, project), "files")
        return self._session.items(ProjectFile, path, {"agent": agent})

    @route
    async def file(
        self,
        workspace: str,
        project: str,
        path: str,
        *,
        commit: str | None = None,
        agent: str | None = None,
    ) -> bytes:
        whole = (*_path(workspace, project), "files", *path.split("/"))
        return await self._session.fetch(Request("GET", whole, {"commit": commit, "agent": agent}))

    @route
    async def diff(
        self,
        workspace: str,
        project: str,
        *,
        since: str | None = None,
        until: str | None = None,
        agent: str | None = None,
    ) -> str:
        """A patch between two commits. A byte that is not UTF-8 is replaced."""
        query = {"from": since, "to": until, "agent": agent}
        request = Request("GET", (*_path(workspace, project), "diff"), query)
        return (await self._session.fetch(request)).decode(errors="replace")

    @route
    async def bundle(self, workspace: str, project: str) -> bytes:
        """The project's repository, for `git clone`."""
        return await self._session.fetch(Request("GET", (*_path(workspace, project), "bundle")))


def _path(workspace: str, project: str | None = None) -> tuple[str, ...]:
    return ("workspaces", workspace, *(() if project is None else ("projects", project)))
