"""The entry point. It imports nothing before it can catch Ctrl-C."""


def main() -> None:
    try:
        from lanewise import cli

        cli.main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
