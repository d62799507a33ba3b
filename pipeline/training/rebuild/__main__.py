import typer

from recognize.pipeline.training.rebuild.steps import rebuild_models

if __name__ == "__main__":
    typer.run(rebuild_models)
