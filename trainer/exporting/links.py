"""Adding the concepts of --link to an export."""

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.linking.links import LINKS
from maskmill.linking.sources import LinkSources
from trainer.models.folder import StoredModel
from trainer.ner.model.stored_tagger import is_tagger, read_settings


def write_links(sources: LinkSources, stored: StoredModel, folder: str) -> dict[str, int]:
    """Write links.json. Returns the counts that `export` prints of it."""
    if not is_tagger(stored):
        raise InputError(f"{stored.source} is an encoder, which finds no entities to link. Leave out --link.")
    links = sources.links(read_settings(stored).types)
    storage.write_bytes(storage.join(folder, LINKS), links.to_bytes())
    return {"concepts": len({target.id for target in links.targets}), "mentions": len(links.mentions())}
