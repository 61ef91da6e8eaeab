"""The spare worker's entry point."""

import gc

if __name__ == "__main__":
    gc.disable()  # Collecting would make the imports take half as long again.

    from dispatches import spare
    from opensrcer.sandbox import container
    from opensrcer.workflow import preload, worker

    preload.preload()
    spare.serve(worker.work, lambda path: container.reap(path.stem))
